import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

public class Main {
    static final int BYTES = 16384;
    static long sink;
    static boolean isTruncated;

    static boolean succeeds(Consumer<ByteBuffer> access, ByteBuffer buffer) {
        try {
            access.accept(buffer.clear());
            return true;
        } catch (InternalError e) {
            return false;
        }
    }

    /** The access is compiled together with its handler. */
    static void checkInlined(ByteBuffer buffer) {
        boolean succeeded = true;
        try {
            sink += buffer.getInt(8192);
        } catch (InternalError e) {
            succeeded = false;
        }
        if (!succeeded) throw new InternalError();
        if (isTruncated) System.out.println("the handler was passed by");
    }

    static void check(String name, Consumer<ByteBuffer> access) throws Exception {
        try (FileChannel file = FileChannel.open(Path.of("data"), CREATE, READ, WRITE)) {
            ByteBuffer buffer = file.map(FileChannel.MapMode.READ_WRITE, 0, BYTES);
            isTruncated = false;
            for (int i = 0; i < 10_000; i++) succeeds(access, buffer);
            Thread.sleep(50);
            file.truncate(4096);
            isTruncated = true;
            System.out.println(name + (succeeds(access, buffer) ? " succeeded" : " failed"));
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] bytes = new byte[BYTES];
        long[] longs = new long[BYTES / 8];
        ByteBuffer zeros = ByteBuffer.allocateDirect(BYTES);
        check("get", buffer -> sink += buffer.getLong(8192));
        check("inlined get", Main::checkInlined);
        check("put", buffer -> buffer.putInt(8192, 0));
        check("bulk get", buffer -> buffer.get(bytes));
        check("bulk put", buffer -> buffer.put(bytes));
        check("swapping get", buffer -> buffer.asLongBuffer().get(longs));
        check("mismatch", buffer -> sink += buffer.mismatch(zeros));
        check("CRC32", buffer -> new CRC32().update(buffer));
        check("CRC32C", buffer -> new CRC32C().update(buffer));
        check("Adler32", buffer -> new Adler32().update(buffer));
    }
}
