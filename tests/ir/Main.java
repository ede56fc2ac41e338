/** A method for each pass, in which only that pass can make the change. */
public class Main {
    static final class Box {
        int value;
        Point point;
    }

    static final class Point {
        int x, y;
    }

    static volatile int published;

    /** The phi of `step` turns out to have one value. */
    static int simplify(int count) {
        int step = 2, sum = 0;
        for (int i = 0; i < count; i++) {
            sum += step * 3;
            step = 2;
        }
        return sum;
    }

    /** The two products are equal once the phi of `same` has gone. */
    static int gvn(int a, int b) {
        int same = a, sum = 0;
        for (int i = 0; i < b; i++) {
            sum += (same * b) ^ (a * b + i);
            same = a;
        }
        return sum;
    }

    /** Likewise the two loads. The one after the volatile store stays. */
    static int loadElimination(Point point, int count) {
        Point same = point;
        int sum = 0;
        for (int i = 0; i < count; i++) {
            sum += same.x + point.x;
            published = i;
            sum += point.x;
            same = point;
        }
        return sum;
    }

    /** Once the box has gone, the second test repeats the first. */
    static int branchFolding(int a) {
        Box box = new Box();
        box.value = a;
        published = a;
        if (a > 3) {
            return positive(box.value);
        }
        return positive(box.value) + positive(a + 4);
    }

    static int positive(int value) {
        return value > 3 ? 1 : 2;
    }

    static int dce(int a, int b) {
        int unused = a * b + 7;
        return a + b;
    }

    /** The field gets a phi, and the guard's frame state a virtual object. */
    static int scalarReplacement(int a, int b) {
        Point point = new Point();
        if (a > 3) point.x = a;
        return a / b + point.x;
    }

    /** The load of `y` moves with its null check. That of `x` stays behind the test of its object's class. */
    static int licm(Point point, Object unknown, int count) {
        int sum = 0;
        for (int i = 0; i != count; i++) {
            sum += point.y;
            if (unknown instanceof Point other) sum += other.x;
        }
        return sum;
    }

    static int rangeChecks(int[] array, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum += array[i];
        return sum;
    }

    static int pollElimination(int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum ^= i;
        return sum;
    }

    public static void main(String[] args) {
        Point point = new Point();
        point.x = 5;
        point.y = 6;
        int[] array = {1, 2, 3, 4, 5, 6, 7, 8};
        long sum = 0;
        for (int i = 0; i < 1000; i++) {
            int small = i & 7;
            sum += simplify(8) + gvn(i, 8) + loadElimination(point, 8) + branchFolding(small) + dce(i, 2);
            sum += scalarReplacement(small, 1) + licm(point, small < 4 ? point : array, 8);
            sum += rangeChecks(array, 8) + pollElimination(8);
        }
        System.out.println("sum " + sum);
    }
}
