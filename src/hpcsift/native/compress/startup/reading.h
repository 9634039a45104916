/* Filling in the settings. Both functions return whether all is well, and else give the reason. */
#pragma once
#include "compress/startup/report.h"
#include "compress/startup/settings.h"

/* settings.c. */
bool read_settings(struct reason *reason);
/* It is the same on two ranks if their settings and tables are. */
uint64_t settings_hash(void);

/* table.c. The file is as compress/apply/table.py writes it. */
bool read_table(const char *path, struct reason *reason);
uint64_t table_hash(void);
