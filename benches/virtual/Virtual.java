import java.util.concurrent.CountDownLatch;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Hand-offs between two virtual threads, each way that programs make them, and starting threads. */
public class Virtual {
    interface Player { void play(Game game, int side) throws Exception; }

    static final class Game {
        final Thread[] threads = new Thread[2];
        final int turns;
        volatile int turn;

        Game(int turns) { this.turns = turns; }
    }

    static long play(int turns, Player player) throws InterruptedException {
        Game game = new Game(turns);
        for (int i = 0; i < 2; i++) {
            int side = i;
            game.threads[i] = Thread.ofVirtual().unstarted(() -> {
                try {
                    player.play(game, side);
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            });
        }
        for (Thread thread : game.threads) thread.start();
        for (Thread thread : game.threads) thread.join();
        return game.turn;
    }

    static void parkUnder(int depth) {
        if (depth == 0) LockSupport.park();
        else parkUnder(depth - 1);
    }

    static Player parking(int depth) {
        return (game, side) -> {
            for (int mine = side; mine < game.turns; mine += 2) {
                while (game.turn != mine) parkUnder(depth);
                game.turn = mine + 1;
                LockSupport.unpark(game.threads[1 - side]);
            }
        };
    }

    static long queue(int turns) throws InterruptedException {
        SynchronousQueue<Integer> queue = new SynchronousQueue<>();
        return play(turns, (game, side) -> {
            for (int i = 0; i < turns; i++) {
                if (side == 0) queue.put(i);
                else game.turn += queue.take();
            }
        });
    }

    static long condition(int turns) throws InterruptedException {
        ReentrantLock lock = new ReentrantLock();
        Condition changed = lock.newCondition();
        return play(turns, (game, side) -> {
            for (int mine = side; mine < turns; mine += 2) {
                lock.lock();
                try {
                    while (game.turn != mine) changed.await();
                    game.turn = mine + 1;
                    changed.signal();
                } finally {
                    lock.unlock();
                }
            }
        });
    }

    static void monitor(Game game, int side) throws InterruptedException {
        for (int mine = side; mine < game.turns; mine += 2) {
            synchronized (game) {
                while (game.turn != mine) game.wait();
                game.turn = mine + 1;
                game.notify();
            }
        }
    }

    static void giveWay(Game game, int side) {
        for (int mine = side; mine < game.turns; mine += 2) Thread.yield();
    }

    static long spawn(int count) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(count);
        LongAdder sum = new LongAdder();
        for (int i = 0; i < count; i++) {
            int id = i;
            Thread.startVirtualThread(() -> {
                Thread.yield();
                sum.add(id);
                done.countDown();
            });
        }
        done.await();
        return sum.sum();
    }

    public static void main(String[] args) throws Throwable {
        Row.serve(switch (args[0]) {
            case "park" -> ops -> play(ops, parking(0));
            case "deep" -> ops -> play(ops, parking(50));
            case "queue" -> Virtual::queue;
            case "condition" -> Virtual::condition;
            case "monitor" -> ops -> play(ops, Virtual::monitor);
            case "yield" -> ops -> play(ops, Virtual::giveWay);
            case "spawn" -> Virtual::spawn;
            default -> throw new IllegalArgumentException(args[0]);
        }, args[1]);
    }
}
