import java.util.Arrays;

/** Crosses the boundary three ways: into Rust, into C, and from C back into Java. */
public class Demo {
    static { System.loadLibrary("demo"); }

    /** In demo.c. */
    static native int add(int a, int b);

    /** In demo.c: the C library's qsort, which calls {@link #compare} for each pair. */
    static native void sort(int[] numbers);

    static int comparisons;

    static int compare(int a, int b) {
        comparisons++;
        return Integer.compare(a, b);
    }

    public static void main(String[] args) {
        System.out.println(System.getProperty("java.vm.name") + " on JDK " + System.getProperty("java.version"));
        System.out.println("an intrinsic in Rust:  System.currentTimeMillis() = " + System.currentTimeMillis());
        System.out.println("a call into C:         add(100, 200) = " + add(100, 200));

        int[] numbers = {31, 4, 15, 9, 26, 5};
        sort(numbers);
        System.out.println("calls back into Java:  qsort gave " + Arrays.toString(numbers)
            + " after " + comparisons + " calls of Demo.compare");
    }
}
