#include "show.h"
#include <dlfcn.h>
#include <pthread.h>

static JavaVM *vm;

static void *look(void *who) {
    void *env;
    SAY("%s: GetEnv %d", (char *)who, (*vm)->GetEnv(vm, &env, JNI_VERSION_1_8));
    return NULL;
}

static void at_exit(void) {
    jint (*created)(JavaVM **, jsize, jsize *) = dlsym(dlopen(getenv("LIBJVM"), RTLD_NOW), "JNI_GetCreatedJavaVMs");
    jsize count;
    look("exit handler");
    created(&(JavaVM *){NULL}, 1, &count);
    SAY("exit handler: %d VMs", count);
}

static void *destroy(void *unused) {
    SAY("destroyed from another thread %d", (*vm)->DestroyJavaVM(vm));
    return NULL;
}

int main(int argc, char **argv) {
    jint (*create)(JavaVM **, void **, void *) = dlsym(dlopen(getenv("LIBJVM"), RTLD_NOW), "JNI_CreateJavaVM");
    JavaVMInitArgs args = {.version = JNI_VERSION_1_8};
    JNIEnv *env;
    pthread_t thread;
    SAY("created %d", create(&vm, (void **)&env, &args));
    atexit(at_exit);
    if (!strcmp(argv[1], "exit")) {
        jclass system = JNI(FindClass, "java/lang/System");
        JNI(CallStaticVoidMethod, system, JNI(GetStaticMethodID, system, "exit", "(I)V"), 4);
    }
    SAY("detached %d", (*vm)->DetachCurrentThread(vm));
    SAY("and again %d", (*vm)->DetachCurrentThread(vm));
    pthread_create(&thread, NULL, destroy, NULL);
    pthread_join(thread, NULL);
    look("afterwards");
    SAY("detach %d", (*vm)->DetachCurrentThread(vm));
    SAY("attach %d", (*vm)->AttachCurrentThread(vm, (void **)&env, NULL));
    SAY("destroy again %d", (*vm)->DestroyJavaVM(vm));
    SAY("create again %d", create(&(JavaVM *){NULL}, (void **)&env, &args));
}
