#include "show.h"
#include <dlfcn.h>

static char printed[1 << 16];

static jint print_hook(FILE *stream, const char *format, va_list list) {
    size_t used = strlen(printed);
    return vsnprintf(printed + used, sizeof printed - used, format, list);
}

static void exit_hook(jint status) {
    SAY("host: exit hook %d", status);
    _Exit(status + 10);
}

static void abort_hook(void) {
    SAY("host: abort hook, message seen %d", strstr(printed, "the host gives up") != NULL);
    _Exit(33);
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    jint (*create)(JavaVM **, void **, void *) =
        dlsym(dlopen(getenv("LIBJVM"), RTLD_NOW | RTLD_GLOBAL), "JNI_CreateJavaVM");
    char class_path[4096];
    snprintf(class_path, sizeof class_path, "-Djava.class.path=%s", getenv("CP"));
    JavaVMOption options[] = {
        {"vfprintf", print_hook}, {"exit", exit_hook}, {"abort", abort_hook},
        {class_path, NULL}, {"-Xno-such-option", NULL}};
    JavaVMInitArgs args = {strcmp(mode, "bad-version") ? JNI_VERSION_1_8 : 0x7fff0000,
                           strcmp(mode, "bad-option") ? 4 : 5, options, JNI_FALSE};
    JavaVM *vm;
    JNIEnv *env;
    jint result = create(&vm, (void **)&env, &args);
    SAY("host: created %d, EVERSION %d, option named %d", result == JNI_OK, result == JNI_EVERSION,
        strstr(printed, "-Xno-such-option") != NULL);
    if (result != JNI_OK) return 1;
    if (!strcmp(mode, "fatal")) JNI(FatalError, "the host gives up");
    jclass cls = JNI(FindClass, "Main");
    OK();
    JNI(CallStaticVoidMethod, cls, JNI(GetStaticMethodID, cls, "end", "(Z)V"), !strcmp(mode, "halt"));
    SAY("host: not reached");
}
