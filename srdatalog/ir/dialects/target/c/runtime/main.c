// PROGRAM THREADS quiet|progress [VERB RELATION PATH DELIMITER]...
//
// The verbs are read-text, read-binary, hand-back, write-text, write-quoted and write-binary. Each
// line on stdout is a word, a number and perhaps a relation: "size", "progress", or a failure.
// These words give the position of a step: "step" as it begins; "irregular" if its file is handed
// back, for the caller to convert to binary; "splits" and "nul" if its file cannot be read back.
#include "internal.h"

#include <signal.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

static Relation *find(const char *name) {
    Relation *relation = relations;
    while (relation && strcmp(relation->name, name)) relation = relation->next;
    if (!relation) stop("usage", 0);
    return relation;
}

int main(int count, char **arguments) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // Do not outlive the caller.
#endif
    signal(SIGXFSZ, SIG_IGN);  // Let a limit on the size of files fail as a full disk does.
    if (count < 3 || (count - 3) % 4 || (thread_count = atoi(arguments[1])) < 1) stop("usage", 0);
    shows_progress = !strcmp(arguments[2], "progress");
    char **first = arguments + 3, **end = arguments + count;
    declare();

    bool is_loaded = true;
    for (char **it = first; it < end; it += 4) {
        printf("step %d\n", (int)(it - first) / 4);
        if (!strcmp(it[0], "read-binary")) read_binary(find(it[1]), it[2]);
        bool failed = !strcmp(it[0], "read-text") && !read_text(find(it[1]), it[2], it[3][0]);
        if (failed || !strcmp(it[0], "hand-back")) {
            printf("irregular %d\n", (int)(it - first) / 4);
            is_loaded = false;
        }
    }
    if (!is_loaded) return 1;

    evaluate();
    for (char **it = first; it < end; it += 4) {
        if (strncmp(it[0], "write-", 6)) continue;
        int step = (int)(it - first) / 4;
        printf("step %d\n", step);
        Form form = !strcmp(it[0], "write-text")     ? BARE
                    : !strcmp(it[0], "write-quoted") ? QUOTED
                                                     : BINARY;
        Flaws flaws = write_rows(find(it[1]), it[2], form, it[3]);
        if (flaws.splits) printf("splits %d\n", step);
        if (flaws.has_nul) printf("nul %d\n", step);
    }
    for (Relation *each = relations; each; each = each->next)
        printf("size %zu %s\n", each->size, each->name);
    return 0;
}
