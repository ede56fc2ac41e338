SUNDA = $(or $(CARGO_TARGET_DIR),target)/release/sunda

.PHONY: demo test bench lint

demo:
	@scripts/install-tools demo
	cargo build --release --locked
	$(SUNDA) run examples/demo/Demo.java examples/demo/demo.c

# `cargo test` alone does not build libjvm.so. The debug build has assertions and another way to dispatch, and is
# without the compiler.
test:
	@scripts/install-tools test
	cargo build --workspace --release --locked
	cargo test --workspace --release --locked --no-fail-fast
	cargo test --package sunda --no-default-features --locked --no-fail-fast --lib --test random_programs --test signatures

# As in: make bench BENCH='--quick crossing'
bench:
	@scripts/install-tools bench
	cargo build --workspace --release --locked
	benches/run.py --java $(SUNDA) $(BENCH)

lint:
	scripts/lint
