#include <stdatomic.h>
#include <unistd.h>

/* Calls Java, and then copies. */
void copy_after(int *to, const int *from, void (*first)(void)) {
    if (first) first();
    *to = *from;
}

/* Waits for a flag, if there is one, and then copies. */
void copy_later(int *to, const int *from, atomic_int *flag) {
    if (flag) {
        *flag = 1;
        while (*flag != 2) usleep(1000);
    }
    *to = *from;
}
