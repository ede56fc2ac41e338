package sunda.test;

import java.util.Arrays;
import java.util.List;

/** What a runner's arguments have after the class. Each is `TEXT#METHOD`, where a blank part lets all through. */
final class Filters {
    private final List<String> filters;

    Filters(String[] args) {
        filters = Arrays.asList(args).subList(2, args.length);
    }

    boolean isEmpty() {
        return filters.isEmpty();
    }

    boolean accept(String holder, String method) {
        for (String filter : filters) {
            String[] parts = filter.split("#", 2);
            if (holder.contains(parts[0]) && (parts[1].isEmpty() || parts[1].equals(method))) return true;
        }
        return isEmpty();
    }

    @Override
    public String toString() {
        return filters.toString();
    }
}
