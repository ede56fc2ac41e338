package sunda.test;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Which tests to run, from a runner's arguments after the log's file: a file with the IDs that earlier VMs have run, each
 * ending in NUL; the class; and any number of `TEXT#METHOD`, where a blank part lets all through.
 */
final class Filters {
    final String className;
    private final Set<String> hasRun;
    private final List<String> filters;

    Filters(String[] args) throws IOException {
        String ids = Files.readString(Path.of(args[1]));
        hasRun = ids.isEmpty() ? Set.of() : new HashSet<>(Arrays.asList(ids.split("\0")));
        className = args[2];
        filters = Arrays.asList(args).subList(3, args.length);
    }

    Class<?> testClass() throws ClassNotFoundException {
        return Class.forName(className, false, Filters.class.getClassLoader());
    }

    boolean isEmpty() {
        return filters.isEmpty() && hasRun.isEmpty();
    }

    boolean hasRun(String id) {
        return !hasRun.isEmpty() && hasRun.contains(Log.asLogged(id));
    }

    boolean accept(String holder, String method) {
        for (String filter : filters) {
            String[] parts = filter.split("#", 2);
            if (holder.contains(parts[0]) && (parts[1].isEmpty() || parts[1].equals(method))) return true;
        }
        return filters.isEmpty();
    }

    @Override
    public String toString() {
        return filters.toString();
    }
}
