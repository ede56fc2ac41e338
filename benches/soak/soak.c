#include "Soak.h"
#include <pthread.h>

/* Copies a string and an array, makes references of each kind, calls back, and takes an exception from the callback. */
JNIEXPORT jint JNICALL Java_Soak_cross(JNIEnv *env, jclass class, jobject operator, jstring text, jintArray numbers) {
    (void)class;
    jobject global = (*env)->NewGlobalRef(env, operator);
    jweak weak = (*env)->NewWeakGlobalRef(env, text);
    const char *bytes = (*env)->GetStringUTFChars(env, text, NULL);
    if (!bytes) return 0;
    jstring copy = (*env)->NewStringUTF(env, bytes);
    (*env)->ReleaseStringUTFChars(env, text, bytes);
    if (!copy) return 0;
    jint *elements = (*env)->GetPrimitiveArrayCritical(env, numbers, NULL);
    if (!elements) return 0;
    jint first = elements[0];
    (*env)->ReleasePrimitiveArrayCritical(env, numbers, elements, JNI_ABORT);

    jmethodID apply = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, global), "applyAsInt", "(I)I");
    jint result = apply ? (*env)->CallIntMethod(env, global, apply, first) : 0;
    if ((*env)->ExceptionCheck(env)) {
        (*env)->ExceptionClear(env);
        result = -1;
    }
    (*env)->DeleteWeakGlobalRef(env, weak);
    (*env)->DeleteGlobalRef(env, global);
    return result;
}

struct errand {
    JavaVM *vm;
    jobject task;
};

static void *visit(void *argument) {
    struct errand *errand = argument;
    JNIEnv *env;
    if ((*errand->vm)->AttachCurrentThread(errand->vm, (void **)&env, NULL) != JNI_OK) return NULL;
    jmethodID run = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, errand->task), "run", "()V");
    if (run) (*env)->CallVoidMethod(env, errand->task, run);
    (*errand->vm)->DetachCurrentThread(errand->vm);
    return NULL;
}

JNIEXPORT void JNICALL Java_Soak_onNativeThread(JNIEnv *env, jclass class, jobject task) {
    (void)class;
    struct errand errand = {NULL, (*env)->NewGlobalRef(env, task)};
    (*env)->GetJavaVM(env, &errand.vm);
    pthread_t thread;
    if (pthread_create(&thread, NULL, visit, &errand) == 0) pthread_join(thread, NULL);
    (*env)->DeleteGlobalRef(env, errand.task);
}
