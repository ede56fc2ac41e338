#include "show.h"
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static JavaVM *vm;
static jclass main_class;
static sem_t ready;

static void call(JNIEnv *env, const char *name) {
    JNI(CallStaticVoidMethod, main_class, JNI(GetStaticMethodID, main_class, name, "()V"));
    OK();
}

NATIVE(void, monitors, jobject lock) {
    SAY("GetJavaVM %d, version at least 10: %d", JNI(GetJavaVM, &vm), JNI(GetVersion) >= JNI_VERSION_10);
    main_class = JNI(NewGlobalRef, cls);
    for (int i = 0; i < 2; i++) {
        SAY("enter %d", JNI(MonitorEnter, lock));
        call(env, "held");
    }
    for (int i = 0; i < 2; i++) {
        SAY("exit %d", JNI(MonitorExit, lock));
        call(env, "held");
    }
}

static void *live(void *group) {
    JNIEnv *env, *again;
    SAY("GetEnv before %d", (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8));
    SAY("attach %d", (*vm)->AttachCurrentThread(vm, (void **)&env, NULL));
    SAY("attach twice %d", (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&again, NULL));
    SAY("same env %d", env == again);
    SAY("unknown version %d", (*vm)->GetEnv(vm, (void **)&again, 0x00090001));
    call(env, "hello");
    SAY("detach %d", (*vm)->DetachCurrentThread(vm));
    SAY("GetEnv after %d", (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8));
    JavaVMAttachArgs args = {JNI_VERSION_1_8, "工人", group};
    SAY("attach as daemon %d", (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, &args));
    call(env, "hello");
    SAY("detach %d", (*vm)->DetachCurrentThread(vm));
    return NULL;
}

NATIVE(void, lifeCycle, jobject group) {
    pthread_t thread;
    jobject global = JNI(NewGlobalRef, group);
    pthread_create(&thread, NULL, live, global);
    pthread_join(thread, NULL);
    JNI(DeleteGlobalRef, global);
}

static void *bump(void *lock) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    for (int i = 0; i < 5000; i++) {
        JNI(MonitorEnter, lock);
        call(env, "bump");
        JNI(MonitorExit, lock);
    }
    (*vm)->DetachCurrentThread(vm);
    return NULL;
}

NATIVE(void, contend, jobject lock) {
    pthread_t threads[4];
    jobject global = JNI(NewGlobalRef, lock);
    for (int i = 0; i < 4; i++) pthread_create(threads + i, NULL, bump, global);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    JNI(DeleteGlobalRef, global);
}

static void *linger(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, NULL);
    call(env, "hello");
    sem_post(&ready);
    for (;;) pause();
    return NULL;
}

NATIVE(void, leaveDaemon) {
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, linger, NULL);
    while (sem_wait(&ready)) {
    }
}
