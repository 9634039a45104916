/* Reading the file that placement.py describes. */
#include "shim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1 };
struct placement plan;

/* Adds a zeroed item to an array, and gives it, or NULL. */
#define GROW(array, count) ((__typeof__(array))grow((void **)&(array), &(count), sizeof *(array)))

static void *grow(void **array, size_t *count, size_t size) {
    char *larger = *count & (*count - 1) ? *array : realloc(*array, (*count ? 2 * *count : 1) * size);
    if (!larger)
        return NULL;
    *array = larger;
    return memset(larger + (*count)++ * size, 0, size);
}

static bool read_machine(const char *text) {
    return !plan.nodes &&
           sscanf(text, "%d %d %d %zu", &plan.nodes, &plan.threads, &plan.spread, &plan.page_size) == 4 &&
           plan.nodes > 0 && plan.nodes <= MAX_NODES && plan.threads > 0 && plan.page_size > 0;
}

static bool read_site(const char *text) {
    struct site *site = GROW(plan.sites, plan.site_count);
    return site && sscanf(text, "%" SCNu64 " %m[^\n]", &site->planned, &site->name) == 2 &&
           (site->assumed = site->planned);
}

static bool read_rule(const char *text) {
    struct site *site = plan.site_count ? &plan.sites[plan.site_count - 1] : NULL;
    struct rule *rule = site ? GROW(site->rules, site->rule_count) : NULL;
    int used;
    if (!rule ||
        sscanf(text, "%d %lf %lf %lf %d%n", &rule->along, &rule->start, &rule->end, &rule->period, &rule->interleaved,
               &used) != 5 ||
        !(rule->nodes = calloc(strlen(text), sizeof(int))))
        return false;
    for (int node; text += used, sscanf(text, "%d%n", &node, &used) == 1;) {
        if (node < 0 || node >= plan.nodes)
            return false;
        rule->nodes[rule->node_count++] = node;
    }
    return rule->node_count && rule->start < rule->end && (rule->along != CYCLE || rule->period >= 1);
}

static bool read_module(const char *text) {
    struct module *module = GROW(plan.modules, plan.module_count);
    return module && sscanf(text, "%ms %m[^\n]", &module->build_id, &module->name) == 2;
}

static bool read_range(const char *text, struct range *range) {
    return range && sscanf(text, "%" SCNxPTR " %" SCNxPTR " %d", &range->low, &range->high, &range->site) == 3 &&
           range->low < range->high && range->site >= NONE && range->site < (int)plan.site_count;
}

static bool read_code(const char *text) {
    struct module *module = plan.module_count ? &plan.modules[plan.module_count - 1] : NULL;
    return module && read_range(text, GROW(module->code, module->code_count));
}

static bool read_global(const char *text) {
    struct module *module = plan.module_count ? &plan.modules[plan.module_count - 1] : NULL;
    struct range *global = module ? GROW(module->globals, module->global_count) : NULL;
    return read_range(text, global) && global->site != NONE;
}

static bool read_line(const char *line) {
    static const struct {
        const char *word;
        bool (*read)(const char *);
    } kinds[] = {{"machine ", read_machine}, {"site ", read_site}, {"rule ", read_rule},
                 {"module ", read_module},   {"code ", read_code}, {"global ", read_global}};
    for (size_t at = 0; at < LENGTH(kinds); at++)
        if (!strncmp(line, kinds[at].word, strlen(kinds[at].word)))
            return kinds[at].read(line + strlen(kinds[at].word));
    return false;
}

bool read_placement(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) {
        say("warning: %s: %m. The program runs unplaced.", path);
        return false;
    }
    char *line = NULL;
    size_t room = 0;
    int version = 0, number = 1;
    bool sound = fscanf(file, "hpcsift.numa.placement %d ", &version) == 1 && version == VERSION, whole = false;
    while (sound && !whole && (number++, getline(&line, &room, file) > 0))
        sound = (whole = !strncmp(line, "end", 3)) || read_line(line);
    free(line);
    fclose(file);
    if (version > VERSION)
        say("warning: %s is version %d of hpcsift.numa.placement, and this shim reads %d. The program runs unplaced.",
            path, version, VERSION);
    else if (!whole || !plan.nodes)
        say("warning: %s, line %d: this is no placement, or a damaged one. The program runs unplaced.", path, number);
    return whole && plan.nodes;
}
