/* SPDX-License-Identifier: GPL-2.0 */
/* Findings in each format. The caller checks the stream for errors. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include <stdio.h>

#include "advice/whatif.h"
#include "compare/difference.h"

void report_text(const struct findings *findings, FILE *out);
void report_json(const struct findings *findings, FILE *out);
void report_html(const struct findings *findings, FILE *out);
void report_pprof(const struct findings *findings, FILE *out);
void report_folded(const struct findings *findings, FILE *out);
void report_chrome_trace(const struct findings *findings, FILE *out);

void report_difference_text(const struct difference *difference, FILE *out);
void report_difference_json(const struct difference *difference, FILE *out);

void report_origins_text(const struct origins *origins, FILE *out);
void report_origins_json(const struct origins *origins, FILE *out);
void report_forecast_text(const struct forecast *forecast, FILE *out);
void report_forecast_json(const struct forecast *forecast, FILE *out);

#endif
