public class Main {
    static class Holder { int[] data = new int[3]; }

    /** Has an int where a Holder has its reference. */
    static class Impostor { int bits = 0x7ffffff1; }

    static int loaded(Object[] array, int rounds) {
        int sum = 0;
        for (int i = 0; i < rounds; i++) {
            if (array[0] == null) return -1;
            sum += array instanceof Holder[] holders ? holders[0].data.length : 2;
        }
        return sum;
    }

    static int stored(Object[] array, int rounds) {
        Object element = array[0];
        int sum = 0;
        for (int i = 0; i < rounds; i++) {
            if (element == null) return -1;
            array[1] = element;
            sum += array instanceof Holder[] holders ? holders[1].data.length : 2;
        }
        return sum;
    }

    static int nested(Object[][] array, int rounds) {
        int sum = 0;
        for (int i = 0; i < rounds; i++) {
            if (array[0][0] == null) return -1;
            sum += array instanceof Holder[][] holders ? holders[0][0].data.length : 2;
        }
        return sum;
    }

    static int all(Object[][] array) {
        return loaded(array[0], 10) + stored(array[0], 10) + nested(array, 10);
    }

    public static void main(String[] args) {
        Object[][] typed = new Holder[][] {{new Holder(), null}}, untyped = {{new Holder(), null}};
        long total = 0;
        for (int i = 0; i < 40_000; i++) total += all(i % 2 == 0 ? typed : untyped);
        System.out.println(total);
        System.out.println(all(new Object[][] {{new Impostor(), null}}));
    }
}
