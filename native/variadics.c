/* The JNI functions that take `...`, which stable Rust cannot define. A plain one passes a va_list to the next slot of
 * the table. A checked one passes it to the checker, with its own slot and where its return address is. */
#include <stdarg.h>

/* Returned in both the integer and the float register, so one wrapper serves every result type. */
struct result {
    long integer;
    double real;
};

typedef struct result (*with_two)(void *env, void *target, void *method, va_list);
typedef struct result (*with_three)(void *env, void *object, void *class, void *method, va_list);
typedef struct result (*checker)(void *env, void *const arguments[4], unsigned long slot, void *return_slot);

#define HIDDEN __attribute__((visibility("hidden")))
#define WRAPPER HIDDEN __attribute__((no_stack_protector)) struct result
#define RETURN_SLOT ((void **)__builtin_dwarf_cfa() - 1)

/* Set before any checked function is called. */
HIDDEN checker sunda_check_variadic;

#define FORWARD(call) \
    { \
        va_list arguments; \
        va_start(arguments, method); \
        struct result result = call; \
        va_end(arguments); \
        return result; \
    }

#define TWO(slot) \
    WRAPPER sunda_variadic_##slot(with_two **env, void *target, void *method, ...) \
        FORWARD((*env)[slot + 1](env, target, method, arguments)) \
    WRAPPER sunda_checked_variadic_##slot(void *env, void *target, void *method, ...) \
        FORWARD(sunda_check_variadic(env, (void *[4]){target, method, arguments}, slot, RETURN_SLOT))

#define THREE(slot) \
    WRAPPER sunda_variadic_##slot(with_three **env, void *object, void *class, void *method, ...) \
        FORWARD((*env)[slot + 1](env, object, class, method, arguments)) \
    WRAPPER sunda_checked_variadic_##slot(void *env, void *object, void *class, void *method, ...) \
        FORWARD(sunda_check_variadic(env, (void *[4]){object, class, method, arguments}, slot, RETURN_SLOT))

/* NewObject */
TWO(28)
/* Call<Type>Method */
TWO(34) TWO(37) TWO(40) TWO(43) TWO(46) TWO(49) TWO(52) TWO(55) TWO(58) TWO(61)
/* CallNonvirtual<Type>Method */
THREE(64) THREE(67) THREE(70) THREE(73) THREE(76) THREE(79) THREE(82) THREE(85) THREE(88) THREE(91)
/* CallStatic<Type>Method */
TWO(114) TWO(117) TWO(120) TWO(123) TWO(126) TWO(129) TWO(132) TWO(135) TWO(138) TWO(141)
