# Man pages, completion, examples and what goes into the tarball.

dist_man_MANS = man/sgate.1 man/sgate-rules.conf.5 man/job_submit_sgate.8 man/spank_sgate.8

guidedir = $(docdir)/docs
dist_doc_DATA = $(wildcard $(srcdir)/README.md)
dist_guide_DATA = $(wildcard $(srcdir)/docs/*.md)

# Both are installed under another name, or with other text, than they have here.
completiondir = $(datadir)/bash-completion/completions
exampledir = $(docdir)/examples

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)' '$(DESTDIR)$(exampledir)'
	$(INSTALL_DATA) $(srcdir)/packaging/sgate.bash '$(DESTDIR)$(completiondir)/sgate'
	sed 's|/usr/local/lib/slurm|$(plugindir)|' $(srcdir)/plugstack.conf.example \
	  >'$(DESTDIR)$(exampledir)/plugstack.conf.example'
	chmod 644 '$(DESTDIR)$(exampledir)/plugstack.conf.example'

uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/sgate' '$(DESTDIR)$(exampledir)/plugstack.conf.example'

EXTRA_DIST += \
  .clang-format .flake8 .gitignore \
  debian/changelog debian/control debian/copyright debian/rules debian/source/format \
  packaging/sgate.bash packaging/sgate.spec \
  plugstack.conf.example

# EXTRA_DIST would take these folders with the objects that a build leaves in them.
dist-hook:
	tar -C $(srcdir) -cf - --mode=u+w --exclude='.*' --exclude='*.o' --exclude=__pycache__ \
	  docs scripts tests | tar -C $(distdir) -xf -

AM_DISTCHECK_CONFIGURE_FLAGS = --with-slurm-source='$(SLURM_SOURCE)'
