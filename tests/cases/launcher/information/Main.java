public class Main {
    static {
        System.out.println("initializing");
        Integer.parseInt("not a number");
    }

    public static void main(String[] args) {}
}
