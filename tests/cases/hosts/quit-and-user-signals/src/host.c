#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *send_quit(void *unused) {
    usleep(100 * 1000);
    kill(getpid(), SIGQUIT);
    return NULL;
}

int main(void) {
    jint (*create)(JavaVM **, void **, void *) = dlsym(dlopen(getenv("LIBJVM"), RTLD_NOW), "JNI_CreateJavaVM");
    JavaVMInitArgs args = {.version = JNI_VERSION_10};
    JavaVM *vm;
    void *env;
    if (create(&vm, &env, &args) != JNI_OK) return 1;

    pthread_t sender;
    pthread_create(&sender, NULL, send_quit, NULL);
    struct timespec time = {.tv_sec = 1};
    puts(nanosleep(&time, NULL) == 0 ? "host: slept" : "host: woken");
    raise(SIGUSR2);
    puts("host: survived");
    return 0;
}
