#include "show.h"
#include <pthread.h>
#include <signal.h>
#include <pmmintrin.h>

/* As a library that was built with -Ofast does. */
__attribute__((constructor)) static void flush_to_zero(void) { _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }

NATIVE(void, inAnotherMode) {
    unsigned before = _mm_getcsr();
    _mm_setcsr(before | _MM_FLUSH_ZERO_ON | _MM_ROUND_DOWN);
    JNI(CallStaticVoidMethod, cls, JNI(GetStaticMethodID, cls, "compute", "()V"));
    OK();
    jmethodID is_exact = JNI(GetStaticMethodID, cls, "isExact", "(Z)Z");
    int right = 0;
    for (int i = 0; i < 30000; i++) {
        /* The last calls leave code that was compiled without their arithmetic. */
        right += JNI(CallStaticBooleanMethod, cls, is_exact, i >= 20000);
        OK();
    }
    SAY("right %d", right);
    JNI(FindClass, "Main$Late");
    SAY("C keeps its mode: %x", _mm_getcsr() & ~_MM_EXCEPT_MASK);
    _mm_setcsr(before);
}

static JavaVM *vm_of(JNIEnv *env) {
    JavaVM *vm;
    JNI(GetJavaVM, &vm);
    return vm;
}

static void *attach(void *argument) {
    JavaVM *vm = argument;
    sigset_t set;
    sigfillset(&set);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    (*vm)->AttachCurrentThread(vm, &(void *){NULL}, NULL);
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGALRM};
    for (int i = 0; i < 5; i++) SAY("signal %d blocked: %d", signals[i], sigismember(&set, signals[i]));
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

NATIVE(void, withSignalsBlocked) {
    pthread_t thread;
    pthread_create(&thread, NULL, attach, vm_of(env));
    pthread_join(thread, NULL);
}

NATIVE(jint, destroy) {
    JavaVM *vm = vm_of(env);
    return (*vm)->DestroyJavaVM(vm);
}
