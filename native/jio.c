/* The formatting functions that the JDK's libraries import. They are in C because Rust cannot define variadics. */
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* A host's "vfprintf" option. */
static int (*hook)(FILE *, const char *, va_list);

void sunda_set_print_hook(int (*function)(FILE *, const char *, va_list)) { hook = function; }

/* Unlike vsnprintf, gives -1 if the text does not fit. */
int sunda_vsnprintf(char *buffer, size_t size, const char *format, va_list list) {
    if ((ptrdiff_t)size <= 0) return -1;
    int length = vsnprintf(buffer, size, format, list);
    return (size_t)length < size ? length : -1;
}

int sunda_vfprintf(FILE *stream, const char *format, va_list list) {
    return (hook ? hook : vfprintf)(stream, format, list);
}

#define FORWARD(call)       \
    va_list list;           \
    va_start(list, format); \
    int result = call;      \
    va_end(list);           \
    return result

int sunda_snprintf(char *buffer, size_t size, const char *format, ...) {
    FORWARD(sunda_vsnprintf(buffer, size, format, list));
}

int sunda_fprintf(FILE *stream, const char *format, ...) { FORWARD(sunda_vfprintf(stream, format, list)); }

int sunda_printf(const char *format, ...) { FORWARD(sunda_vfprintf(stdout, format, list)); }

/* The VM's own messages. */
void sunda_print(_Bool is_error, const char *text, int length) {
    FILE *stream = is_error ? stderr : stdout;
    sunda_fprintf(stream, "%.*s", length, text);
    fflush(stream);
}
