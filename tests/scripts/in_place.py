#!/usr/bin/env python3
"""-i loses nothing: all files or none, whatever happens meanwhile."""
import os
import resource
import signal
import subprocess
import time

from harness import COPYLIFT, INCLUDE, Case, kernel, main


class InPlace(Case):
    def setUp(self):
        super().setUp()
        self.write("a.cu", '#include "z.cuh"\n' + kernel("a"))
        self.write("z.cuh", kernel("z") + "// padding\n" * 2000)

    def start(self, *arguments, **keywords):
        return subprocess.Popen([COPYLIFT, "rewrite", "-q", "-i", "a.cu", *arguments], cwd=self.dir, **keywords)

    def test_modes_and_links_stay(self):
        (self.dir / "a.cu").chmod(0o751)
        (self.dir / "z.cuh").rename(self.dir / "target.cuh")
        (self.dir / "target.cuh").chmod(0o440)
        (self.dir / "z.cuh").symlink_to("target.cuh")
        self.rewrite("-i", "a.cu")
        self.assertEqual(os.readlink(self.dir / "z.cuh"), "target.cuh")
        self.assertEqual(sorted(self.snapshot()), ["a.cu", "target.cuh", "z.cuh"])
        for name, mode in [("a.cu", 0o751), ("target.cuh", 0o440)]:
            self.assertIn(INCLUDE, self.read(name))
            self.assertEqual((self.dir / name).stat().st_mode & 0o7777, mode)

    def test_a_file_with_nothing_to_change_is_not_written(self):
        self.rewrite("-i", "a.cu")
        before = (self.dir / "a.cu").stat()
        self.rewrite("-i", "a.cu")
        self.assertEqual((self.dir / "a.cu").stat().st_ino, before.st_ino)

    def test_no_room_for_the_second_file_changes_neither(self):
        before = self.snapshot()
        done = self.rewrite("-i", "a.cu", status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
        self.assertRegex(done.stderr, r"cannot write '.*z\.cuh'.*no file was changed")
        self.assertEqual(self.snapshot(), before)

    def test_a_file_that_changed_meanwhile_is_refused(self):
        process = self.start("--interactive", stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        process.stderr.read(1)  # the sources have been read
        self.write("z.cuh", self.read("z.cuh").replace("float sum = 0", "float sum = 1"))
        before = self.snapshot()
        said = process.communicate(b"a\n")[1]
        self.assertEqual(process.returncode, 2)
        self.assertIn(b"z.cuh' changed after it was read", said)
        self.assertEqual(self.snapshot(), before)

    def test_a_kill_leaves_all_old_or_all_new(self):
        old = self.snapshot()
        started = time.monotonic()
        self.rewrite("-i", "a.cu")
        duration, new = time.monotonic() - started, self.snapshot()
        for moment in [0.2, 0.5, 0.8, "writing", "writing", "writing"]:
            for name, contents in old.items():
                self.write(name, contents)
            process = self.start(start_new_session=True, stderr=subprocess.PIPE)
            if moment == "writing":
                while len(os.listdir(self.dir)) == len(old) and process.poll() is None:
                    pass
            else:
                time.sleep(moment * duration)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()  # until the writer, which shares stderr, has ended too
            self.assertIn(self.snapshot(), [new] if moment == "writing" else [old, new], moment)


main()
