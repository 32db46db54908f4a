# Programs that exercise the core without a server.
#
#   make unit   builds test/unit/test_*.c into build/core/unit/
#   make fuzz   builds test/fuzz/fuzz_*.c into build/core/fuzz/, with libFuzzer
#
# Both use AddressSanitizer and UndefinedBehaviorSanitizer.

SANITIZED_CFLAGS = -std=gnu11 -g -O1 -Wall -Wextra -Wno-unused-parameter \
	$(if $(WERROR),-Werror) -MMD -MP $(CORE_CPPFLAGS) -DDF_SANITIZE \
	-fsanitize=address,undefined -fno-sanitize-recover=all

# $(1) is the kind, $(2) its compiler, $(3) and $(4) its compile and link flags.
define core_programs
.PHONY: $(1)
$(1): $(patsubst test/%.c,build/core/%,$(wildcard test/$(1)/*.c))

build/core/$(1)/%.o: %.c
	@mkdir -p $$(@D)
	$(2) $(SANITIZED_CFLAGS) $(3) -c $$< -o $$@

build/core/$(1)/core.a: $(CORE_SOURCES:%.c=build/core/$(1)/%.o)
	rm -f $$@ && $(AR) rcs $$@ $$^

build/core/$(1)/%: test/$(1)/%.c build/core/$(1)/core.a
	$(2) $(SANITIZED_CFLAGS) $(4) $$< $$(@D)/core.a $(CORE_LIBS) -o $$@
endef

$(eval $(call core_programs,unit,$(CC)))
$(eval $(call core_programs,fuzz,clang,-fsanitize=fuzzer-no-link,-fsanitize=fuzzer))

-include $(shell find build/core -name '*.d' 2>/dev/null)
