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
 *
 * <p>The kinds are `plan` for each method that is to run; `start`, `fail`, `skip` and `end` for a test; `open` and `close`
 * around a method that is invoked several times; and `done`.
 */
final class Log {
    private final FileOutputStream file;

    Log(String path) throws IOException {
        file = new FileOutputStream(path);
    }

    synchronized void write(String kind, String id, String holder, String name, String detail) {
        StringBuilder event = new StringBuilder();
        for (String field : new String[] {kind, id, holder, name, detail, Long.toString(System.nanoTime())}) {
            event.append(asLogged(String.valueOf(field))).append('\0');
        }
        try {
            file.write(event.toString().getBytes(StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The text as it reads back: without a NUL, or half of a surrogate pair. */
    static String asLogged(String text) {
        return new String(text.replace('\0', '?').getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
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
