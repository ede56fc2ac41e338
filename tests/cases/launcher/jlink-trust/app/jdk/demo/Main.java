package jdk.demo;

public class Main {
    /** The build makes the descriptor say `float`. */
    static class Unverifiable {
        static int run(int a, int b, int c) { return a; }
    }

    /** The build marks this as using preview features. */
    static class Preview {}

    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"Unverifiable", "Preview"}) {
            try {
                System.out.println(Class.forName("jdk.demo.Main$" + name));
            } catch (LinkageError error) {
                System.out.println(error.getClass().getName());
            }
        }
    }
}
