module jdk.demo {}
