import java.util.Random;

public class Main extends Show {
    public static void main(String[] args) {
        Random random = new Random(5);
        long hash = 0;
        for (int round = 0; round < 50_000; round++) {
            long bits = random.nextLong(), mask = random.nextLong() >> random.nextInt(64);
            long[] results = {Long.compress(bits, mask), Long.expand(bits, mask), Integer.compress((int) bits, (int) mask),
                Integer.expand((int) bits, (int) mask)};
            for (long result : results) hash = 31 * hash + result;
        }
        say("hash", hash);
    }
}
