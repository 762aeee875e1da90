#pragma once

#include <cupti.h>

#include "double.h"

CUpti_ActivityKind kind_of(enum what what);

/* Fills the zeroed `place`, if it is not NULL, and returns the record's size. */
size_t write_record(const struct activity *activity, uint32_t call_id, uint32_t thread, void *place);
