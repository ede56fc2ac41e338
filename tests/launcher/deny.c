/* deny CALL[,CALL...] PROGRAM [ARGS]: runs a program as a sandbox would, with those system calls failing. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int deny(unsigned call, unsigned error) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char **words) {
    if (count < 3) return 2;
    int failed = strstr(words[1], "membarrier") && deny(SYS_membarrier, EPERM);
    failed |= strstr(words[1], "memfd_create") && deny(SYS_memfd_create, EPERM);
    /* As under `ulimit -u`, which does not bind root. */
    failed |= strstr(words[1], "clone") && (deny(SYS_clone, EAGAIN) || deny(SYS_clone3, EAGAIN));
    if (!failed) execv(words[2], words + 2);
    perror("deny");
    return 2;
}
