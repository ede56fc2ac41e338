#include <dlfcn.h>
#include <jni.h>
#include <stdlib.h>

int main(void) {
    jint (*create)(JavaVM **, void **, void *) = dlsym(dlopen(getenv("LIBJVM"), RTLD_NOW), "JNI_CreateJavaVM");
    JavaVMInitArgs args = {JNI_VERSION_1_8, 1, &(JavaVMOption){"-Xcheck:jni", NULL}, JNI_FALSE};
    JavaVM *vm;
    JNIEnv *env;
    if (create(&vm, (void **)&env, &args)) return 1;
    jstring text = (*env)->NewStringUTF(env, "text");
    (*env)->GetStringUTFChars(env, text, NULL); /* BUG: never released */
    return (*vm)->DestroyJavaVM(vm);
}
