/*
 * Even with secure_delete, SQLite leaves a copy of a row in a page's unused middle when it moves
 * that row to another page. Such a copy would outlive a redaction, so this file layer zeroes the
 * unused middle of each page of rows on its way into a database file.
 */
#pragma once

/*
 * A page of rows begins with 0x0d. Other pages may begin with a page number, so every connection
 * that writes has to keep those below 0x0d000000 (830 GiB).
 */
#define CLEAN_VFS_PRAGMA "PRAGMA max_page_count = 218103807"

/* Its name, for sqlite3_open_v2. */
const char *clean_vfs(void);
