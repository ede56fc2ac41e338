package sunda.test;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;

/**
 * Tells `sunda test` of each event at once, since the next thing may be a crash.
 * An event is six fields that end in NUL: its kind, an ID, a class if known, a name, a detail and the time in nanoseconds.
 */
final class Log {
    private final FileOutputStream file;

    Log(String path) throws IOException {
        file = new FileOutputStream(path);
    }

    synchronized void write(String kind, String id, String holder, String name, String detail) {
        StringBuilder event = new StringBuilder();
        for (String field : new String[] {kind, id, holder, name, detail, Long.toString(System.nanoTime())}) {
            event.append(String.valueOf(field).replace('\0', '?')).append('\0');
        }
        try {
            file.write(event.toString().getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Ends the run, whatever threads the tests have left. */
    void finish() {
        write("done", "", "", "", "");
        System.exit(0);
    }

    static String trace(Throwable failure) {
        StringWriter text = new StringWriter();
        failure.printStackTrace(new PrintWriter(text));
        return text.toString();
    }
}
