/* A comment in capitals names its line for tests/checker/main.rs. */
#include <jni.h>
#include <pthread.h>
#include <string.h>

#define NATIVE(type, name, ...) JNIEXPORT type JNICALL Java_Main_##name(JNIEnv *env, jclass cls __VA_OPT__(,) __VA_ARGS__)
#define JNI(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)

static JavaVM *vm;
static jobject cached;
static jint *kept;
static pthread_key_t key;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loader, void *reserved) {
    vm = loader;
    return JNI_VERSION_1_8;
}

static void on_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, body, argument);
    pthread_join(thread, NULL);
}

NATIVE(void, correct, jstring text, jintArray values) {
    JNI(NewStringUTF, NULL);
    JNI(DeleteGlobalRef, JNI(NewGlobalRef, NULL));
    JNI(DeleteLocalRef, NULL);
    JNI(ReleaseStringUTFChars, text, NULL);
    JNI(DeleteLocalRef, text);

    jint *first = JNI(GetPrimitiveArrayCritical, values, NULL), *second = JNI(GetPrimitiveArrayCritical, values, NULL);
    first[0] = 7;
    second[1] = second[0] + 1;
    JNI(ReleasePrimitiveArrayCritical, values, first, 0);
    JNI(ReleasePrimitiveArrayCritical, values, second, JNI_COMMIT);
    JNI(GetArrayLength, values);
    JNI(ReleasePrimitiveArrayCritical, values, second, JNI_ABORT);

    /* An input and an output that turn out to be one array. */
    jint *in = JNI(GetPrimitiveArrayCritical, values, NULL), *out = JNI(GetPrimitiveArrayCritical, values, NULL);
    out[0] = in[0] + 1;
    JNI(ReleasePrimitiveArrayCritical, values, out, 0);
    JNI(ReleasePrimitiveArrayCritical, values, in, JNI_ABORT);
}

/* Opens a section on each array, adds 1 to each and commits it, and then releases each. Bit 0 of `order` reverses the
   commits and bit 1 the releases; with bit 2, each is released straight after its commit. */
NATIVE(void, commitAll, jobjectArray arrays, jint order) {
    enum { MOST = 300 };
    jintArray each[MOST];
    jint *elements[MOST], count = JNI(GetArrayLength, arrays);
    JNI(EnsureLocalCapacity, count);
    for (int i = 0; i < count; i++) each[i] = JNI(GetObjectArrayElement, arrays, i);
    for (int i = 0; i < count; i++) elements[i] = JNI(GetPrimitiveArrayCritical, each[i], NULL);
    for (int turn = 0; turn < count; turn++) {
        int i = order & 1 ? count - 1 - turn : turn;
        elements[i][0]++;
        JNI(ReleasePrimitiveArrayCritical, each[i], elements[i], JNI_COMMIT);
        if (order & 4) JNI(ReleasePrimitiveArrayCritical, each[i], elements[i], 0);
    }
    for (int turn = 0; turn < count && !(order & 4); turn++) {
        int i = order & 2 ? count - 1 - turn : turn;
        JNI(ReleasePrimitiveArrayCritical, each[i], elements[i], 0);
    }
}

NATIVE(void, keep, jintArray values) { kept = JNI(GetIntArrayElements, values, NULL); }

NATIVE(void, giveBack, jintArray values) {
    kept[0]++;
    JNI(ReleaseIntArrayElements, values, kept, JNI_COMMIT);
    JNI(ReleaseIntArrayElements, values, kept, JNI_ABORT);
}

NATIVE(void, fillHalf, jbyteArray array, jint half) {
    jsize length = JNI(GetArrayLength, array) / 2;
    jbyte *bytes = JNI(GetPrimitiveArrayCritical, array, NULL);
    memset(bytes + half * length, 1, length);
    nanosleep(&(struct timespec){0, 200000}, NULL);
    JNI(ReleasePrimitiveArrayCritical, array, bytes, 0);
}

NATIVE(jstring, throwAndReturnJunk) {
    if (JNI(MonitorExit, cls) != 0) JNI(ExceptionClear);
    JNI(ThrowNew, JNI(FindClass, "java/lang/IllegalStateException"), "thrown");
    return (jstring)-1;
}

static void detach(void *unused) { (*vm)->DetachCurrentThread(vm); }

static void *attach(void *unused) {
    void *env;
    (*vm)->AttachCurrentThread(vm, &env, NULL);
    pthread_key_create(&key, detach);
    pthread_setspecific(key, env);
    return NULL;
}

NATIVE(void, detachInDestructor) { on_thread(attach, NULL); }

NATIVE(void, twoWarnings) {
    JNI(NewStringUTF, "\xff\""); /* LATIN */
    JNI(NewStringUTF, "\xf0\x9f\x98\x80"); /* EMOJI */
    JNI(ExceptionCheck);
}

NATIVE(void, cacheClass) { cached = JNI(FindClass, "java/lang/String"); /* CACHE */ }

NATIVE(void, cacheArgument, jobject object) { cached = object; }

NATIVE(jboolean, useClass) { return !!JNI(IsSameObject, cls, cached); /* USE */ }

NATIVE(jobject, returnCached) { return cached; }

NATIVE(void, useAfterPop) {
    JNI(PushLocalFrame, 1);
    jstring text = JNI(NewStringUTF, "inner"); /* INNER */
    JNI(PopLocalFrame, NULL); /* POP */
    JNI(GetStringLength, text); /* POPPED */
    JNI(ExceptionCheck);
}

NATIVE(void, useAfterDelete) {
    jstring first = NULL;
    for (int i = 0; i < 1000; i++) {
        jstring text = JNI(NewStringUTF, "again");
        first = first ? first : text;
        JNI(DeleteLocalRef, text); /* DELETE */
    }
    JNI(GetStringLength, first); /* DELETED */
    JNI(ExceptionCheck);
}

__attribute__((optimize("O2", "optimize-sibling-calls"))) NATIVE(jobject, tailCall, jstring text) {
    return JNI(GetObjectClass, text);
}

NATIVE(jint, copyAfterRelease, jstring text) {
    const char *chars = JNI(GetStringUTFChars, text, NULL); /* LEND */
    JNI(ReleaseStringUTFChars, text, chars); /* RELEASE */
    return 1 + strlen(chars); /* STRLEN */
}

NATIVE(void, releaseTwice, jintArray values) {
    jint *items = JNI(GetIntArrayElements, values, NULL);
    JNI(ReleaseIntArrayElements, values, items, 0); /* ONCE */
    JNI(ReleaseIntArrayElements, values, items, 0); /* TWICE */
    JNI(ExceptionCheck);
}

NATIVE(void, overrunLate, jintArray values, jboolean overrun) {
    jint *items = JNI(GetIntArrayElements, values, NULL); /* FOUR */
    items[overrun ? 5 : 3] = 1;
    JNI(ReleaseIntArrayElements, values, items, 0);
}

static void *use_env(void *argument) {
    JNIEnv *env = argument;
    JNI(GetVersion); /* UNATTACHED */
    return NULL;
}

NATIVE(void, useEnvUnattached) { on_thread(use_env, env); }

static void *outlive_env(void *unused) {
    JNIEnv *env;
    (*vm)->AttachCurrentThread(vm, (void **)&env, &(JavaVMAttachArgs){JNI_VERSION_1_8, "worker", NULL});
    (*vm)->DetachCurrentThread(vm);
    JNI(ExceptionCheck); /* DETACHED */
    return NULL;
}

NATIVE(void, useEnvDetached) { on_thread(outlive_env, NULL); }

NATIVE(jint, fragile, jstring text) {
    const char *chars = JNI(GetStringUTFChars, text, NULL); /* CHARS */
    if (!chars) return 0;
    if (!JNI(NewStringUTF, chars)) return 0; /* LEAKS */
    jint length = strlen(chars);
    JNI(ReleaseStringUTFChars, text, chars);
    return length;
}

NATIVE(void, watch, jobject object) { cached = JNI(NewWeakGlobalRef, object); /* WEAK */ }

NATIVE(jboolean, isGone) { return JNI(IsSameObject, cached, NULL); }

NATIVE(void, churn, jobject object, jstring text, jintArray values, jobject buffer) {
    JNI(DeleteGlobalRef, JNI(NewGlobalRef, object));
    JNI(NewLocalRef, object);
    JNI(ReleaseStringUTFChars, text, JNI(GetStringUTFChars, text, NULL));
    JNI(ReleasePrimitiveArrayCritical, values, JNI(GetPrimitiveArrayCritical, values, NULL), 0);
    JNI(GetDirectBufferAddress, buffer);
    JNI(MonitorEnter, object);
    JNI(MonitorExit, object);
}
