public class Version {
    public static int number() {
        return 1;
    }
}
