BUILT = $(or $(CARGO_TARGET_DIR),target)/release
SUNDA = $(BUILT)/sunda
PREFIX ?= /usr/local
WITH_ASSERTIONS = --package sunda --release --config tests/assertions.toml --config profile.release.package.sunda.debug=false \
	--locked --no-fail-fast

.PHONY: build demo test test-slow bench soak lint install uninstall dist

build:
	@scripts/install-tools demo
	cargo build --release --locked

demo: build
	$(SUNDA) run examples/demo/Demo.java examples/demo/demo.c

# The first two builds have assertions and another way to dispatch. The third replaces their launcher.
# `cargo test` alone does not build libjvm.so, and without the tests it would build Sunda again, with other features.
test:
	@scripts/install-tools test
	@scripts/install-jdk-updates
	cargo test $(WITH_ASSERTIONS) --config profile.release.package.sunda.opt-level=0 --lib
	cargo test $(WITH_ASSERTIONS) --test ir --test random_programs --test signatures
	cargo build --workspace --release --locked --lib --bins --test '*'
	cargo test --workspace --release --locked --no-fail-fast --test '*'
	cargo test --workspace --release --locked --doc

# What `make test` leaves out: the slow cases, and the large applications on every JDK.
test-slow:
	@scripts/install-tools test-slow
	cargo build --workspace --release --locked --lib --bins --test '*'
	cargo test --workspace --release --locked --test cases -- --ignored

# As in: make bench BENCH='--quick crossing'
bench:
	@scripts/install-tools bench
	cargo build --workspace --release --locked
	benches/run.py --java $(SUNDA) $(BENCH)

# As in: make soak SOAK='5 classes threads'
SOAK ?= 30
soak: build
	$(SUNDA) run -Xcheck:jni:off -Xmx32m benches/soak/Soak.java benches/soak/soak.c -- $(SOAK)

lint:
	scripts/lint

install: build
	scripts/install "$(BUILT)" "$(DESTDIR)$(PREFIX)"

uninstall:
	scripts/install --remove "$(DESTDIR)$(PREFIX)"

dist: build
	scripts/dist "$(BUILT)" "$(BUILT)/../dist"
