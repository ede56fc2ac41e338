#include "show.h"
#include <dlfcn.h>
#include <pthread.h>

static jint from_host(JNIEnv *env, jclass cls, jint x) { return x + 22; }

static void *run(void *who) {
    void *library = dlopen(getenv("LIBJVM"), RTLD_NOW | RTLD_GLOBAL);
    if (!library) {
        SAY("%s", dlerror());
        exit(2);
    }
    jint (*defaults)(void *) = dlsym(library, "JNI_GetDefaultJavaVMInitArgs");
    jint (*create)(JavaVM **, void **, void *) = dlsym(library, "JNI_CreateJavaVM");
    jint (*created)(JavaVM **, jsize, jsize *) = dlsym(library, "JNI_GetCreatedJavaVMs");
    JavaVM *vm, *found;
    JNIEnv *env, *same;
    jsize count = -1;
    JavaVMInitArgs args = {.version = JNI_VERSION_1_8};
    SAY("defaults %d", defaults(&args));
    created(&found, 1, &count);
    SAY("VMs before %d", count);
    char class_path[4096];
    snprintf(class_path, sizeof class_path, "-Djava.class.path=%s", getenv("CP"));
    JavaVMOption options[] = {
        {class_path, NULL}, {"-Dgreeting=a b=c", NULL}, {"-Dempty", NULL}, {"-Xmx64m", NULL}, {"-Xno-such-option", NULL}};
    args = (JavaVMInitArgs){JNI_VERSION_1_8, 5, options, JNI_TRUE};
    SAY("create %d", create(&vm, (void **)&env, &args));
    created(&found, 1, &count);
    (*vm)->GetEnv(vm, (void **)&same, JNI_VERSION_1_6);
    SAY("VMs after %d, same VM %d, same env %d", count, found == vm, same == env);
    jclass cls = JNI(FindClass, "Main");
    OK();
    JNI(RegisterNatives, cls, &(JNINativeMethod){"fromHost", "(I)I", from_host}, 1);
    OK();
    jmethodID start = JNI(GetStaticMethodID, cls, "start", "(Ljava/lang/String;)Ljava/lang/String;");
    OK();
    say_object(env, "result", JNI(CallStaticObjectMethod, cls, start, JNI(NewStringUTF, who)));
    SAY("a second VM is refused %d", create(&found, (void **)&same, &args) < 0);
    JNI(CallStaticVoidMethod, cls, JNI(GetStaticMethodID, cls, "linger", "()V"));
    OK();
    SAY("destroy %d", (*vm)->DestroyJavaVM(vm));
    created(&found, 1, &count);
    SAY("VMs at the end %d", count);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    if (!strcmp(argv[1], "main")) run(argv[1]);
    else {
        pthread_create(&thread, NULL, run, argv[1]);
        pthread_join(thread, NULL);
    }
    SAY("the host goes on");
}
