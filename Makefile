SUNDA = $(or $(CARGO_TARGET_DIR),target)/release/sunda

.PHONY: demo test bench lint

demo:
	@scripts/install-tools demo
	cargo build --release --locked
	$(SUNDA) run examples/demo/Demo.java examples/demo/demo.c

# `cargo test` alone does not build libjvm.so.
test:
	@scripts/install-tools test
	cargo build --workspace --locked
	cargo test --workspace --locked --no-fail-fast

# As in: make bench BENCH='--quick crossing'
bench:
	@scripts/install-tools bench
	cargo build --workspace --release --locked
	benches/run.py --java $(SUNDA) $(BENCH)

lint:
	scripts/lint
