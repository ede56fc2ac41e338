#include <jvmti.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define CALL(function, ...) ((*jvmti)->function(jvmti, __VA_ARGS__) == JVMTI_ERROR_NONE ? (void)0 : abort())

static jvmtiEnv *jvmti;
static atomic_int exceptions;
static atomic_bool is_in_hook;
static _Thread_local bool is_slow;
static jmethodID ids[8000];
static int id_count;

static void JNICALL on_exception(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation location,
                                 jobject exception, jmethodID catcher, jlocation handler) {
    exceptions++;
}

static void JNICALL on_class_file(jvmtiEnv *env, JNIEnv *jni, jclass old, jobject loader, const char *name,
                                  jobject domain, jint length, const unsigned char *bytes, jint *new_length,
                                  unsigned char **new_bytes) {
    if (old && is_slow) {
        is_in_hook = true;
        usleep(200000);
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    jvmtiCapabilities wanted = {
        .can_generate_exception_events = 1, .can_suspend = 1, .can_redefine_classes = 1, .can_retransform_classes = 1};
    jvmtiEventCallbacks callbacks = {.Exception = on_exception, .ClassFileLoadHook = on_class_file};
    CALL(AddCapabilities, &wanted);
    CALL(SetEventCallbacks, &callbacks, sizeof callbacks);
    CALL(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_EXCEPTION, NULL);
    CALL(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, NULL);
    return JNI_OK;
}

JNIEXPORT jint JNICALL Java_Main_exceptions(JNIEnv *jni, jclass main) { return exceptions; }

JNIEXPORT void JNICALL Java_Main_keepIds(JNIEnv *jni, jclass main, jclass type) {
    jint count;
    jmethodID *methods;
    CALL(GetClassMethods, type, &count, &methods);
    for (int i = 0; i < count; i++) ids[id_count++] = methods[i];
    CALL(Deallocate, (unsigned char *)methods);
}

JNIEXPORT jint JNICALL Java_Main_invalidIds(JNIEnv *jni, jclass main) {
    int invalid = 0;
    for (int i = 0; i < id_count; i++) {
        invalid += (*jvmti)->GetMethodName(jvmti, ids[i], NULL, NULL, NULL) == JVMTI_ERROR_INVALID_METHODID;
    }
    return invalid;
}

JNIEXPORT void JNICALL Java_Main_setSuspended(JNIEnv *jni, jclass main, jthread thread, jboolean is_suspended) {
    is_suspended ? CALL(SuspendThread, thread) : CALL(ResumeThread, thread);
}

JNIEXPORT void JNICALL Java_Main_retransformSlowly(JNIEnv *jni, jclass main, jclass type) {
    is_slow = true;
    CALL(RetransformClasses, 1, &type);
}

JNIEXPORT jboolean JNICALL Java_Main_isInHook(JNIEnv *jni, jclass main) { return is_in_hook; }

JNIEXPORT void JNICALL Java_Main_redefine(JNIEnv *jni, jclass main, jclass type, jbyteArray array) {
    jbyte *bytes = (*jni)->GetByteArrayElements(jni, array, NULL);
    jvmtiClassDefinition definition = {type, (*jni)->GetArrayLength(jni, array), (unsigned char *)bytes};
    CALL(RedefineClasses, 1, &definition);
    (*jni)->ReleaseByteArrayElements(jni, array, bytes, JNI_ABORT);
}
