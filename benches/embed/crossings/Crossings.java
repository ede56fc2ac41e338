/** Each loop gives the sum of its calls' results, which the Rust side checks. */
class Crossings {
    static native int leafAdd(int a, int b);
    static native int add(int a, int b);
    static native int readString(String text);
    static native int readBytes(byte[] bytes);
    static native String makeString(int size);
    static native byte[] makeBytes(int size);

    static int sum(int a, int b) { return a + b; }
    static int takeString(String text) { return text.length(); }
    static int takeBytes(byte[] bytes) { return bytes.length; }

    static long loopLeafAdd(int times, int size) {
        long total = 0;
        for (int i = 0; i < times; i++) total += leafAdd(size, 0);
        return total;
    }

    static long loopAdd(int times, int size) {
        long total = 0;
        for (int i = 0; i < times; i++) total += add(size, 0);
        return total;
    }

    static long loopReadString(int times, int size) {
        String text = "x".repeat(size);
        long total = 0;
        for (int i = 0; i < times; i++) total += readString(text);
        return total;
    }

    static long loopReadBytes(int times, int size) {
        byte[] bytes = new byte[size];
        long total = 0;
        for (int i = 0; i < times; i++) total += readBytes(bytes);
        return total;
    }

    static long loopMakeString(int times, int size) {
        long total = 0;
        for (int i = 0; i < times; i++) total += makeString(size).length();
        return total;
    }

    static long loopMakeBytes(int times, int size) {
        long total = 0;
        for (int i = 0; i < times; i++) total += makeBytes(size).length;
        return total;
    }
}
