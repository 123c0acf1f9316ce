/*
 * survey.h
 *		Which other objects of the release an entry names.
 */
#ifndef RECONCILE_SURVEY_H
#define RECONCILE_SURVEY_H

#include "release/item.h"

extern void SurveyItem(Release *release, ReleaseItem *item);
extern bool SurveyHasStar(const Release *release, const ReleaseItem *item);
extern char *SurveySequenceName(const ReleaseItem *table, const Field *field);

#endif /* RECONCILE_SURVEY_H */
