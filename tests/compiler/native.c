#include "Main.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* From now on this thread, and those that it starts, cannot make a page executable. */
JNIEXPORT void JNICALL Java_Main_denyExecutableMemory(JNIEnv *env, jclass main) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
}

static jdouble many(JNIEnv *env, jclass main, jint a, jdouble b, jlong c, jfloat d, jobject e, jbyte f, jobject g, jshort h,
                    jchar i, jboolean j, jint k) {
    return a + b + c + d + (e ? (*env)->GetStringLength(env, e) : 0) + f + (g ? 0 : 1000) + h + i + j + k;
}

static jdouble another(JNIEnv *env, jclass main) { return -1; }

static void bind(JNIEnv *env, jclass main, void *function) {
    JNINativeMethod method = {"many", "(IDJFLjava/lang/Object;BLjava/lang/Object;SCZI)D", function};
    (*env)->RegisterNatives(env, main, &method, 1);
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    bind(env, (*env)->FindClass(env, "Main"), many);
    return JNI_VERSION_1_8;
}

JNIEXPORT void JNICALL Java_Main_rebind(JNIEnv *env, jclass main, jboolean to_another) {
    if (to_another) bind(env, main, another);
    else (*env)->UnregisterNatives(env, main);
}

JNIEXPORT void JNICALL Java_Main_upcall(JNIEnv *env, jclass main, jint count) {
    jmethodID callback = (*env)->GetStaticMethodID(env, main, "callback", "(I)V");
    while (count-- > 0) (*env)->CallStaticVoidMethod(env, main, callback, count);
}

JNIEXPORT void JNICALL Java_Main_poke(JNIEnv *env, jclass main, jint left) {
    static int cell;
    int *volatile place = left ? &cell : NULL;
    *place = 1;
}
