EXTENSION = reconcile
EXTVERSION = 0.1.0

MODULE_big = reconcile
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*.c src/*/*.c)))
DATA_built = sql/$(EXTENSION)--$(EXTVERSION).sql

REGRESS = $(filter-out $(EXTENSION)--%,$(sort $(basename $(notdir $(wildcard sql/*.sql)))))
REGRESS_OPTS = --load-extension=$(EXTENSION)

override PG_CPPFLAGS += -Isrc
override PG_CFLAGS += -MMD -MP

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ > $@

-include $(OBJS:.o=.d)
