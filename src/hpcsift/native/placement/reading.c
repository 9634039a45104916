/* Reading the file that numa/apply/placement.py writes. People copy it between machines, so every value is checked. */
#include "placement/plan.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Version 1 is the same without stages. */
enum { VERSION = 2 };

struct plan plan;

/* Adds a zeroed item to an array and returns it, or NULL. */
#define APPEND(array, count) ((__typeof__(array))append((void **)&(array), &(count), sizeof *(array)))

/* The array's room is its count, rounded up to a power of two. */
static void *append(void **array, size_t *count, size_t item_size) {
    bool is_full = (*count & (*count - 1)) == 0;
    if (is_full) {
        size_t room = *count ? 2 * *count : 1;
        void *larger = realloc(*array, room * item_size);
        if (!larger)
            return NULL;
        *array = larger;
    }
    char *item = (char *)*array + *count * item_size;
    ++*count;
    return memset(item, 0, item_size);
}

static bool read_machine(const char *text) {
    if (plan.nodes || sscanf(text, "%d %d %d %zu", &plan.nodes, &plan.threads, &plan.spread, &plan.page_size) != 4)
        return false;
    return plan.nodes > 0 && plan.nodes <= MAX_NODES && plan.threads > 0 && plan.page_size > 0;
}

static bool read_site(const char *text) {
    struct site *site = APPEND(plan.sites, plan.site_count);
    if (!site || sscanf(text, "%" SCNu64 " %m[^\n]", &site->planned, &site->name) != 2)
        return false;
    site->assumed = site->planned;
    return site->planned > 0;
}

static bool read_nodes(const char *text, struct rule *rule) {
    /* Each takes at least a character. */
    rule->nodes = calloc(strlen(text) + 1, sizeof *rule->nodes);
    if (!rule->nodes)
        return false;
    int node;
    int used;
    for (; sscanf(text, "%d%n", &node, &used) == 1; text += used) {
        if (node < 0 || node >= plan.nodes)
            return false;
        rule->nodes[rule->node_count++] = node;
    }
    return rule->node_count > 0;
}

static bool is_sound(const struct rule *rule) {
    bool has_range = 0 <= rule->start && rule->start < rule->end && rule->end <= 1;
    if (rule->along == CYCLE)
        return has_range && rule->period >= 1;
    return has_range && (rule->along == OFFSET || rule->along == POSITION);
}

static bool read_rule(const char *text) {
    if (!plan.site_count)
        return false;
    struct site *site = &plan.sites[plan.site_count - 1];
    struct rule *rule = APPEND(site->rules, site->rule_count);
    if (!rule)
        return false;
    int used;
    int fields = sscanf(text, "%d %lf %lf %lf %d%n", &rule->along, &rule->start, &rule->end, &rule->period,
                        &rule->interleaved, &used);
    return fields == 5 && is_sound(rule) && read_nodes(text + used, rule);
}

static bool read_module(const char *text) {
    struct module *module = APPEND(plan.modules, plan.module_count);
    return module && sscanf(text, "%ms %m[^\n]", &module->build_id, &module->name) == 2;
}

static bool is_site(int number) {
    return number >= 0 && (size_t)number < plan.site_count;
}

static bool read_code(const char *text) {
    if (!plan.module_count)
        return false;
    struct module *module = &plan.modules[plan.module_count - 1];
    struct code *code = APPEND(module->code, module->code_count);
    if (!code)
        return false;
    int fields = sscanf(text, "%" SCNxPTR " %" SCNxPTR " %d %d %d", &code->low, &code->high, &code->site, &code->stage,
                        &code->next_stage);
    return (fields == 3 || fields == 5) && code->low < code->high && (code->site == NONE || is_site(code->site));
}

static bool read_global(const char *text) {
    if (!plan.module_count)
        return false;
    struct module *module = &plan.modules[plan.module_count - 1];
    struct global *global = APPEND(module->globals, module->global_count);
    if (!global)
        return false;
    int fields = sscanf(text, "%" SCNxPTR " %" SCNxPTR " %d", &global->low, &global->high, &global->site);
    return fields == 3 && global->low < global->high && is_site(global->site);
}

static const struct {
    const char *word;
    bool (*read)(const char *rest);
} LINE_KINDS[] = {
    {"machine ", read_machine}, {"site ", read_site}, {"rule ", read_rule},
    {"module ", read_module},   {"code ", read_code}, {"global ", read_global},
};

static bool read_line(const char *line) {
    for (size_t index = 0; index < LENGTH(LINE_KINDS); index++) {
        size_t length = strlen(LINE_KINDS[index].word);
        if (!strncmp(line, LINE_KINDS[index].word, length))
            return LINE_KINDS[index].read(line + length);
    }
    return false;
}

/* Reads the lines after the first. Returns whether all were sound, up to `end`. `number` is left at the last. */
static bool read_lines(FILE *file, int *number) {
    /* A library's constructor may have chosen a locale that has a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t programs = uselocale(plain);
    char *line = NULL;
    size_t room = 0;
    bool ended = false;
    do {
        ++*number;
        if (getline(&line, &room, file) <= 0)
            break;
        ended = !strncmp(line, "end", 3);
    } while (!ended && read_line(line));
    free(line);
    uselocale(programs);
    if (plain)
        freelocale(plain);
    return ended && plan.nodes > 0;
}

bool read_plan(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) {
        say("warning: %s: %m. The program runs unplaced.", path);
        return false;
    }
    int version = 0;
    int line_number = 1;
    bool is_known = fscanf(file, "hpcsift.numa.placement %d ", &version) == 1 && version >= 1 && version <= VERSION;
    bool is_whole = is_known && read_lines(file, &line_number);
    fclose(file);
    if (version > VERSION)
        say("warning: %s is version %d of hpcsift.numa.placement, and this shim reads %d. The program runs unplaced.",
            path, version, VERSION);
    else if (!is_whole)
        say("warning: %s, line %d: this is no placement, or a damaged one. The program runs unplaced.", path,
            line_number);
    return is_whole;
}
