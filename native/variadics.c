/* The JNI functions that take `...`, which stable Rust cannot define. Each passes a va_list to the next slot of the table. */
#include <stdarg.h>

/* Returned in both the integer and the float register, so one wrapper serves every result type. */
struct result {
    long integer;
    double real;
};

typedef struct result (*with_two)(void *env, void *target, void *method, va_list);
typedef struct result (*with_three)(void *env, void *object, void *class, void *method, va_list);

#define HIDDEN __attribute__((visibility("hidden"), no_stack_protector))

#define TWO(slot) \
    HIDDEN struct result sunda_variadic_##slot(with_two **env, void *target, void *method, ...) { \
        va_list arguments; \
        va_start(arguments, method); \
        struct result result = (*env)[slot + 1](env, target, method, arguments); \
        va_end(arguments); \
        return result; \
    }

#define THREE(slot) \
    HIDDEN struct result sunda_variadic_##slot(with_three **env, void *object, void *class, void *method, ...) { \
        va_list arguments; \
        va_start(arguments, method); \
        struct result result = (*env)[slot + 1](env, object, class, method, arguments); \
        va_end(arguments); \
        return result; \
    }

/* NewObject */
TWO(28)
/* Call<Type>Method */
TWO(34) TWO(37) TWO(40) TWO(43) TWO(46) TWO(49) TWO(52) TWO(55) TWO(58) TWO(61)
/* CallNonvirtual<Type>Method */
THREE(64) THREE(67) THREE(70) THREE(73) THREE(76) THREE(79) THREE(82) THREE(85) THREE(88) THREE(91)
/* CallStatic<Type>Method */
TWO(114) TWO(117) TWO(120) TWO(123) TWO(126) TWO(129) TWO(132) TWO(135) TWO(138) TWO(141)
