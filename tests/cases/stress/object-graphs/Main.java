import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Random;
import java.util.Set;

public class Main {
    static final class Node {
        final int number;
        final int hash = System.identityHashCode(this);
        Node left, right;
        Node[] many;
        int[] payload;
        /** Its referent is also `left`, so it is never cleared. */
        WeakReference<Node> weak;

        Node(int number) {
            this.number = number;
        }
    }

    static long checksum(Node[] roots) {
        Set<Node> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        var work = new ArrayDeque<Node>();
        Collections.addAll(work, roots);
        long sum = 0;
        for (Node node; (node = work.poll()) != null; ) {
            sum = 31 * sum + node.number;
            if (!seen.add(node)) continue;
            if (node.hash != System.identityHashCode(node)) throw new AssertionError("a hash has changed");
            if (node.weak != null && node.weak.get() != node.left) throw new AssertionError("a weak reference is wrong");
            if (node.payload != null && node.payload[node.payload.length - 1] != node.number) throw new AssertionError();
            if (node.left != null) work.add(node.left);
            if (node.right != null) work.add(node.right);
            if (node.many != null) Collections.addAll(work, node.many);
        }
        return sum + seen.size();
    }

    static long run(int seed) {
        var random = new Random(seed);
        var roots = new Node[5000];
        java.util.Arrays.setAll(roots, Node::new);
        long sum = 0;
        for (int step = 1; step <= 300_000; step++) {
            Node node = new Node(step);
            Node other = roots[random.nextInt(roots.length)];
            if (random.nextInt(3) > 0) node.left = other;
            if (random.nextInt(4) == 0) other.right = node;
            if (random.nextInt(10) == 0) node.weak = new WeakReference<>(node.left);
            if (random.nextInt(2) == 0) {
                node.payload = new int[1 + random.nextInt(random.nextInt(2000) == 0 ? 100_000 : 60)];
                node.payload[node.payload.length - 1] = step;
            }
            if (random.nextInt(20_000) == 0) {
                node.many = new Node[random.nextInt(100_000)];
                java.util.Arrays.setAll(node.many, i -> i % 50 == 0 ? new Node(i) : other);
            }
            roots[random.nextInt(roots.length)] = node;
            if (step % 50_000 == 0) {
                if (random.nextBoolean()) System.gc();
                sum = 31 * sum + checksum(roots);
            }
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        var sums = new long[3];
        var threads = new Thread[sums.length];
        for (int i = 0; i < threads.length; i++) {
            int seed = i;
            threads[i] = new Thread(() -> sums[seed] = run(seed));
            threads[i].start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(java.util.Arrays.toString(sums));
    }
}
