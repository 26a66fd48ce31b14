// For the tests of packages that `tensel` depends on, which cannot depend on it in turn.
export * from 'tensel';
