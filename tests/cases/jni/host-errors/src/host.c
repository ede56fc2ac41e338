/* Tries to create a VM once for each argument. */
#include <dlfcn.h>
#include <jni.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    void *library = dlopen(getenv("LIBJVM"), RTLD_NOW | RTLD_GLOBAL);
    jint (*create)(JavaVM **, void **, void *) = dlsym(library, "JNI_CreateJavaVM");
    jint (*defaults)(void *) = dlsym(library, "JNI_GetDefaultJavaVMInitArgs");
    JavaVM *created = NULL;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "destroy") == 0) {
            printf("result %d\n", (*created)->DestroyJavaVM(created));
            continue;
        }
        JavaVMOption option = {argv[i], NULL};
        JavaVMInitArgs arguments = {JNI_VERSION_1_8, 1, &option, JNI_FALSE};
        if (strncmp(argv[i], "version=", 8) == 0) {
            arguments.version = strtol(argv[i] + 8, NULL, 16);
            arguments.nOptions = 0;
            /* JNI 1.1 has a larger record. */
            JavaVMInitArgs asked[8] = {arguments};
            printf("result (defaults %d)\n", defaults(asked));
        } else if (strncmp(argv[i], "lenient=", 8) == 0) {
            arguments.ignoreUnrecognized = JNI_TRUE;
            option.optionString += 8;
        }
        JavaVM *vm = (JavaVM *)&option;
        void *env;
        fflush(stdout);
        jint code = create(&vm, &env, &arguments);
        printf("\nresult %d%s\n", code, vm ? "" : " (null)");
        if (code == JNI_OK) created = vm;
    }
    return 0;
}
