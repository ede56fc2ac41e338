/** Something for each of the five data areas. See docs/data-areas.md. */
public class Tour {
    static int visits;

    static class Point {
        int x, y;

        Point(int x, int y) {
            this.x = x;
            this.y = y;
        }

        long scaled(long factor) {
            visits++;
            return (x + y) * factor;
        }
    }

    static int calc() {
        int a = 100, b = 200, c = 300;
        return (a + b) * c;
    }

    static native long measure(Point point, int factor);

    static void age(Point point) {
        byte[] garbage;
        for (int i = 0; i < 40; i++) garbage = new byte[100_000];
    }

    public static void main(String[] args) {
        System.loadLibrary("tour");
        int total = calc();
        Point point = new Point(3, 4);
        age(point);
        Point other = new Point(5, 6);
        System.out.println(measure(other, total));
    }
}
