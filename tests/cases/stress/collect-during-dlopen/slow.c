#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void wait_for_java(void) {
    rename("ready", "entered");
    while (access("collected", F_OK)) usleep(1000);
}
