# The guest for QEMU, in $(GUEST): flash.bin, Image, initrd.cpio, and key and known_hosts for SSH.
# Run from the project's root, as `make optee-image` does. Only what changed is made again.
GUEST := $(abspath build/optee)
recipe := devices/optee/image

.PHONY: image benchmarks
.DELETE_ON_ERROR:

image: $(GUEST)/flash.bin $(GUEST)/known_hosts benchmarks
	sh $(recipe)/initrd.sh $(GUEST)

$(GUEST)/fetched: $(recipe)/fetch.sh $(recipe)/trixie.sh
	sh $< $(GUEST)
	rm -rf $(GUEST)/teebench
	touch $@

$(GUEST)/flash.bin: $(recipe)/firmware.sh $(GUEST)/fetched
	sh $< $(GUEST)

$(GUEST)/known_hosts: $(recipe)/keys.sh | $(GUEST)/fetched
	sh $< $(GUEST)

benchmarks: $(GUEST)/fetched
	$(MAKE) -s -C devices/optee OUT=$(GUEST)/teebench TEEC_DIR=$(GUEST)/sysroot/usr \
		TA_DEV_KIT_DIR=$(GUEST)/sysroot/usr/lib/optee-os-dev/vexpress-qemu_armv8a
