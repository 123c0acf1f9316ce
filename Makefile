EXTENSION = reconcile
EXTVERSION = 0.2.0

# These goals set themselves up, so they must work before pg_config and PGXS are installed.
STANDALONE = test demo bench psql sanitize coverage format lint dist deb

ifneq (,$(filter-out $(STANDALONE),$(or $(MAKECMDGOALS),all)))

top := $(dir $(firstword $(MAKEFILE_LIST)))

MODULE_big = $(EXTENSION)
OBJS = $(patsubst $(top)%.c,%.o,$(sort $(wildcard $(top)src/*.c $(top)src/*/*.c $(top)src/*/*/*.c)))
DATA_built = sql/$(EXTENSION)--$(EXTVERSION).sql
DATA = $(filter-out $(DATA_built),$(patsubst $(top)%,%,$(wildcard $(top)sql/$(EXTENSION)--*.sql)))
EXTRA_CLEAN = $(OBJS:.o=.d) exports.map build

REGRESS = $(filter-out $(EXTENSION)--%,$(sort $(basename $(notdir $(wildcard $(top)sql/*.sql)))))
REGRESS_OPTS = --load-extension=$(EXTENSION)
ISOLATION = $(sort $(basename $(notdir $(wildcard $(top)test/specs/*.spec))))
ISOLATION_OPTS = --load-extension=$(EXTENSION) --inputdir=$(top)test

override PG_CPPFLAGS += -I$(top)src
override PG_CFLAGS += -MMD -MP
SHLIB_LINK += -lyaml

# No bitcode: the entry points only call unexported functions, so the JIT has nothing to inline.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq (,$(wildcard $(PGXS)))
$(error PGXS not found: install PostgreSQL's server development files, or set PG_CONFIG)
endif
include $(PGXS)

# A build in another directory takes sources from here, but never objects.
srcdir := $(srcdir)
override VPATH =
vpath %.c $(top)
vpath %.control $(top)

$(OBJS): | $(sort $(dir $(OBJS)))
$(sort $(dir $(OBJS))):
	mkdir -p $@

$(DATA_built): $(sort $(wildcard $(top)sql/install/*.sql)) $(top)sql/install
	mkdir -p $(@D)
	cat $(filter %.sql,$^) > $@

# Export only the entry points. PGXS does so from 16 on; on 15, -fvisibility=hidden would hide the
# SQL functions too, because PG_FUNCTION_INFO_V1 does not mark them.
ifeq ($(MAJORVERSION) $(PORTNAME),15 linux)
SHLIB_LINK += -Wl,--version-script=exports.map
$(shlib): exports.map
exports.map: $(OBJS)
	{ echo '{ global: _PG_*; Pg_magic_func; pg_finfo_*; reconcile_*_worker;'; \
	  nm $^ | sed -n 's/.* T pg_finfo_\(.*\)/\1;/p'; \
	  echo 'local: *; };'; } > $@
endif

-include $(OBJS:.o=.d)

endif

.PHONY: $(STANDALONE)

PYTHON3 = /usr/bin/python3

# The variables that these goals take are in docs/development.md.
test:
	@test/with-packages test $(PYTHON3) test/run.py suite

sanitize:
	@FLAVOR=sanitize test/with-packages test $(PYTHON3) test/run.py suite

coverage:
	@FLAVOR=coverage test/with-packages test $(PYTHON3) test/run.py suite

demo:
	@test/with-cluster psql -X -q -v ON_ERROR_STOP=1 -f test/demo.sql

psql:
	@test/with-cluster psql

BENCH = *
bench:
	@test/with-packages bench true
	@for script in test/bench/bench_$(BENCH).py; do \
		test/with-cluster $(PYTHON3) "$$script" || exit; \
	done

format:
	@test/with-packages lint .ci/lint reformat

lint:
	@test/with-packages lint .ci/lint format tidy shell python

dist:
	git archive --prefix=$(EXTENSION)-$(EXTVERSION)/ -o $(EXTENSION)-$(EXTVERSION).zip HEAD

deb:
	@test/with-packages package .ci/build-deb build/deb
