export const KIRO = `# Requirements Document

## Introduction

An app for hiring bikes.

## Glossary

- **Dock**: Where a bike is locked

## Requirements

### Requirement 1: Holds

**User Story:** As a rider, I want to hold a bike, so that it waits.

#### Acceptance Criteria

1. WHEN a bike is chosen THEN the app SHALL hold it
2. The hold lasts ten minutes

### Requirement 2

**User Story:** As a rider, I want a receipt.

#### Acceptance Criteria

1. THE App SHALL mail a receipt
`;

export const SPEC_KIT = `# Feature Specification: Bike holds

**Status**: Draft

## User Scenarios & Testing *(mandatory)*

### User Story 1 - Hold a bike (Priority: P1)

A rider holds a bike on the way to it.

**Why this priority**: Bikes run out.

**Independent Test**: Hold one.

**Acceptance Scenarios**:

1. **Given** a free bike, **When** it is chosen, **Then** it is held

---

### Edge Cases

- What happens when two riders choose one bike?

## Requirements *(mandatory)*

### Functional Requirements

- **FR-001**: System MUST keep each hold
- **FR-002**: Riders MUST be able to cancel

### Key Entities *(include if feature involves data)*

- **Hold**: A claim on a bike

## Success Criteria *(mandatory)*

### Measurable Outcomes

- **SC-001**: A hold takes under 5 seconds
`;

export const PLAN = `# Bike hire

## Phase 1

**Goal**: Something to ride

- [ ] 1. Make docks
  - Ten of them
- [ ] 2. Make bikes
  - [-] 2.1 Make frames
  - [ ]* 2.2 Make bells

## Phase 2
- [ ] 3. Make maps
- [ ] ~~4. Make faxes~~

## Notes

- Keep it small
`;
