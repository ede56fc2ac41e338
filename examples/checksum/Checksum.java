package demo;

public class Checksum {
    static native int fletcher(byte[] data);

    public static String of(String text) {
        return Integer.toHexString(fletcher(text.getBytes()));
    }
}
