#define _GNU_SOURCE /* qsort_r */
#include <stdlib.h>

#include "Demo.h" /* `sunda run` generates it from Demo.java */

JNIEXPORT jint JNICALL Java_Demo_add(JNIEnv *env, jclass demo, jint a, jint b) {
    return a + b;
}

struct comparator {
    JNIEnv *env;
    jclass demo;
    jmethodID compare;
};

static int ask_java(const void *a, const void *b, void *context) {
    struct comparator *java = context;
    JNIEnv *env = java->env;
    /* qsort cannot be stopped, and JNI allows no further calls into Java once one has thrown. */
    if ((*env)->ExceptionCheck(env)) return 0;
    return (*env)->CallStaticIntMethod(env, java->demo, java->compare, *(const jint *)a, *(const jint *)b);
}

JNIEXPORT void JNICALL Java_Demo_sort(JNIEnv *env, jclass demo, jintArray numbers) {
    struct comparator java = {env, demo, (*env)->GetStaticMethodID(env, demo, "compare", "(II)I")};
    if (!java.compare) return;
    jint *elements = (*env)->GetIntArrayElements(env, numbers, NULL);
    if (!elements) return;
    qsort_r(elements, (*env)->GetArrayLength(env, numbers), sizeof *elements, ask_java, &java);
    (*env)->ReleaseIntArrayElements(env, numbers, elements, 0);
}
